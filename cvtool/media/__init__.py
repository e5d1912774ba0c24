"""Decoding, cutting and encoding video, in process, with PyAV."""
