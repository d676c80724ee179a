"""Tests that depend on order: which earlier test is to blame, what it leaves behind, and how to clean that up."""
