// Stands in for the volume that a kubelet mounts at a fixed path, which a test without root cannot do.
const promises = require('node:fs/promises');
const { syncBuiltinESMExports } = require('node:module');

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const { readFile } = promises;
promises.readFile = (path, ...rest) =>
  readFile(typeof path === 'string' ? path.replace(MOUNT, process.env.SERVICE_ACCOUNT_DIR) : path, ...rest);
syncBuiltinESMExports();
