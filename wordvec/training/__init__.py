"""What both models share: data order, the loop, checkpoints, collectives, the model folder."""
