rules:
  unpinned-uses:
    config:
      policies:
        "*": ref-pin
