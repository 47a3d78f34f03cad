// For tests. Outside vitest, import the single modules: all but needs.js work there.
export * from './certificates.js';
export * from './chartsync.js';
export * from './cluster.js';
export * from './epinio-api.js';
export * from './epinio-stack.js';
export * from './files.js';
export * from './git.js';
export * from './http.js';
export * from './needs.js';
export * from './ports.js';
export * from './process.js';
export * from './proxy.js';
export * from './registry.js';
export * from './runtime.js';
export * from './tools.js';
