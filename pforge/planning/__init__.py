"""Pure decisions: what to try next, which patch to check, what is to blame, and when to stop."""
