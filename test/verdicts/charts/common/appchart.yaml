spec:
  values:
    region: north
  settings:
    size:
      type: integer
      minimum: "1"
    tier:
      type: string
    extra:
      type: bool
