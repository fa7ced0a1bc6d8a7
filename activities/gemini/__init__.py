"""The client of Gemini."""
