"""The review gate: is a change honest work, whatever the tests say?"""
