#!/usr/bin/env node
import { guardStandardStreams } from '../lib/standard-streams.ts';
import { execute } from './execute.ts';

guardStandardStreams(process);
process.exitCode = await execute(process.argv.slice(2));
