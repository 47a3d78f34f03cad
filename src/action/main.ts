import { setSecret } from '@actions/core';
import { guardStandardStreams, listenForSignals } from '../lib/process.ts';
import { createSecrets } from '../lib/secrets.ts';
import { actionLog } from './publish.ts';
import { runStep } from './step.ts';

guardStandardStreams(process);
const secrets = createSecrets(setSecret);
const log = actionLog(secrets, false);

process.exitCode = await runStep({ env: process.env, cwd: process.cwd(), log, secrets, ...listenForSignals() });
