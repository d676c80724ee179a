"""The memory of finished work, pForge's own and other tools'."""
