"""Remembers finished work: pForge's own jobs, and the tasks that other tools report."""
