"""Advice for an app, from its recording: each change is made to its requests, and priced."""
