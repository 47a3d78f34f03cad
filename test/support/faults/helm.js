import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../files.js';
import { onPath, tools } from '../tools.js';

/** No machine renders this within a time limit, and it takes little memory. */
export const ENDLESS_TEMPLATE = `{{ $l := until 9999 }}${'{{ range $l }}'.repeat(4)}${'{{ end }}'.repeat(4)}`;

/** What a Helm process does in place of its work. */
export const HELM_FAULTS = {
  kill: 'kill -9 $$',
  hang: `exec '${onPath('sleep')[0]}' 600`,
  crash: 'echo "fatal error: out of memory" >&2; exit 2',
};

/**
 * A Helm that numbers its processes from 1. `fault` replaces the `nth`, or with `forGood` all from there on.
 * `started()` gives their number, and begins to count anew.
 */
export function faultyHelm({ fault, nth = 1, forGood = false } = {}) {
  const dir = tempDir('helm');
  const [program, numbers] = [join(dir, 'helm'), join(dir, 'numbers')];
  mkdirSync(numbers);
  const script = [
    '#!/bin/sh',
    // With noclobber, creating a file is atomic, so processes that overlap get different numbers.
    `set -C; n=1; until (: > '${numbers}'/$n) 2>/dev/null; do n=$((n + 1)); done`,
    fault ? `if [ $n ${forGood ? '-ge' : '-eq'} ${nth} ]; then ${HELM_FAULTS[fault]}; fi` : '',
    `exec '${tools.helm3}' "$@"`,
  ];
  writeFileSync(program, `${script.join('\n')}\n`, { mode: 0o755 });
  return {
    program,
    started() {
      const files = readdirSync(numbers);
      for (const file of files) rmSync(join(numbers, file));
      return files.length;
    },
  };
}
