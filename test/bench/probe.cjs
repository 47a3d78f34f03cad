// Loaded into a measured process: tells its peak memory at exit, and its live heap on SIGUSR2.
const { writeSync } = require('node:fs');

process.on('exit', () => writeSync(2, `peak-bytes ${process.resourceUsage().maxRSS * 1024}\n`));
process.on('SIGUSR2', () => {
  globalThis.gc();
  writeSync(2, `heap-bytes ${process.memoryUsage().heapUsed}\n`);
});
