#!/usr/bin/env node
import { execute } from './execute.ts';

// A reader that has seen enough, such as `head`, must not cut an apply short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (failure: NodeJS.ErrnoException) => {
    if (failure.code !== 'EPIPE') throw failure;
  });
}

process.exitCode = await execute(process.argv.slice(2));
