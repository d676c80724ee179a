"""The agents' messages, their routing table, and the tokens that sign them."""
