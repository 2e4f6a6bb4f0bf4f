"""Result folders: atomic writes, manifests and the writer's lease."""
