repo:
  namespace: hopmark
