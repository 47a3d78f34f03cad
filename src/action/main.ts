import { setSecret } from '@actions/core';
import { createSecrets } from '../lib/secrets.ts';
import { listenForSignals } from '../lib/signals.ts';
import { guardStandardStreams } from '../lib/standard-streams.ts';
import { actionLog } from './log.ts';
import { runStep } from './step.ts';

guardStandardStreams(process);
const secrets = createSecrets(setSecret);
const log = actionLog(secrets, false);

process.exitCode = await runStep({ env: process.env, cwd: process.cwd(), log, secrets, ...listenForSignals() });
