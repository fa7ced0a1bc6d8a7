"""What a push of ours would hand to code that nobody has reviewed."""
