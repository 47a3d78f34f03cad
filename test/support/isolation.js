import { networkInterfaces } from 'node:os';

/** Whether `test/run.js --isolated` started this process. */
export const IS_ISOLATED = process.env.TEST_ISOLATED === 'true';

/** The command that runs `command` in a new network namespace with only loopback. It needs no root. */
export function isolated(command) {
  const asRoot = process.getuid() === 0 ? [] : ['--map-root-user'];
  const prepare = 'ip link set lo up && export TEST_ISOLATED=true && exec "$@"';
  return ['unshare', ...asRoot, '--net', 'sh', '-c', prepare, 'sh', ...command];
}

/** For a program that listens on every interface, or that calls out by itself. */
export function assertIsolated(program, script, interfaces = networkInterfaces()) {
  const others = Object.keys(interfaces).filter((name) => interfaces[name].some(({ internal }) => !internal));
  if (IS_ISOLATED && others.length === 0) return;
  throw new Error(`${program} runs only in a network namespace that has only loopback; use "npm run ${script}"`);
}
