"""Result folders: atomic writes, manifests, the writer's lease, and the model folder."""
