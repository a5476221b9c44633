"""Commands on variants, and on the reference genome."""
