"""What the model is told: its instructions, and the evidence that is chosen for it."""
