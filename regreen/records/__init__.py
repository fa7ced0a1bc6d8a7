"""What is stored: messages in workflow history, the ledger and an owner's state."""
