"""Test doubles: loopback stand-ins for GitHub and Gemini, and the repositories they serve."""
