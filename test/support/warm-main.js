// The other end of warm-process.js. Only the entry point is evaluated anew for each command; its chunks stay loaded.
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import './secure-contexts.js';

const ADDED_BY_A_COMMAND = [
  [process, ['SIGINT', 'SIGTERM', 'exit']],
  [process.stdout, ['error']],
  [process.stderr, ['error']],
];

function becomeCommand({ script, args, cwd, env }) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  process.argv = [process.execPath, script, ...args];
  // Node's own status for a top-level await that never settles. Each entry point sets another when it is done.
  process.exitCode = 13;
  process.chdir(cwd);
}

process.on('disconnect', () => process.exit());

process.on('message', async (command) => {
  becomeCommand(command);
  // A command has ended when Node would exit, so one that leaves a socket or a timer behind still hangs its test.
  process.channel.unref();
  const nothingLeft = once(process, 'beforeExit');
  await import(`${pathToFileURL(command.script)}?${command.marker}`);
  await nothingLeft;
  process.channel.ref();
  process.emit('exit', process.exitCode);
  for (const [emitter, events] of ADDED_BY_A_COMMAND) for (const event of events) emitter.removeAllListeners(event);
  process.stdout.write(command.marker);
  process.stderr.write(command.marker);
  process.send({ status: process.exitCode, isAlive: true });
});
