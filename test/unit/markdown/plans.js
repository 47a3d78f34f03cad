export const planOf = (parts) => ({
  formatVersion: 1,
  command: 'plan',
  changes: [],
  problems: [],
  notes: [],
  ...parts,
});

export const changeOf = (name, action, parts) => ({
  name,
  action,
  push: false,
  reasons: [],
  usedBy: [],
  fields: [],
  files: [],
  ...parts,
});
