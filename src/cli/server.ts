// The program of the chart server's Pods: `chartsync serve`, with its options from the environment and the Pod's own
// login. It leaves out the code for kubeconfigs, so that its bundle fits into ConfigMaps.
import { podContext } from '../clients/kube/context.ts';
import { serve } from '../commands/serve/serve.ts';
import { guardStandardStreams, listenForSignals } from '../lib/process.ts';
import { createSecrets } from '../lib/secrets.ts';
import { UserError } from '../model/problem.ts';
import { optionsFromEnvironment, withDefaults } from '../options/parse.ts';
import { createJsonLog } from '../report/json-log.ts';

guardStandardStreams(process);
const { env } = process;
const options = withDefaults(optionsFromEnvironment('serve', env));
const secrets = createSecrets();
const log = createJsonLog((line) => process.stderr.write(line), secrets, options.verbose);
const runtime = { env, cwd: process.cwd(), log, secrets, ...listenForSignals() };
process.exitCode = await serve(options, runtime, async () => {
  const context = podContext(runtime);
  if (context) return context;
  throw new UserError('this program runs only in a Pod', 'elsewhere, run chartsync serve');
});
