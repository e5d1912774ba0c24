"""The `seg` benchmark: segmentation datasets as downloaded, brought to one form."""
