"""Frozen data, by topic. Large records are stored as blobs, and messages carry their digests."""
