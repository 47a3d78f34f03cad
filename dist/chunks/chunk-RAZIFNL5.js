import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{findCommit,gitIn}from"./chunk-SWPYJXWF.js";import{ancestors,isInside,pathExists,sourcePath}from"./chunk-352MOOJK.js";import{dump}from"./chunk-SMXB4TSK.js";import{OPTIONS}from"./chunk-HHEPUYWH.js";import{existsSync}from"node:fs";import{join}from"node:path";var plan_and_apply_default=`# Plans on every pull request, and applies what is merged.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application charts

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: chartsync-plan-\${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # A fork's pull request gets no secrets, and is compared with its base commit.
      - uses: your-org/chartsync@v0
        with:
          kubeconfig: \${{ secrets.KUBECONFIG_PLAN }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # Keep KUBECONFIG_APPLY in this environment and limit it to main, so that no pull request can read it.
    environment: production
    concurrency:
      group: chartsync-apply-production
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          kubeconfig: \${{ secrets.KUBECONFIG_APPLY }}
`;var WORKFLOW=".github/workflows/chartsync.yml",REMOTE_TIMEOUT_MS=1e4;function findRoot({cwd},folder){return ancestors(folder).find(each=>existsSync(join(each,".git")))??(isInside(cwd,folder)?cwd:folder)}async function findDefaultBranch(runtime,root){if(!existsSync(join(root,".git")))return"main";let git=gitIn(runtime,root),orNothing=()=>{runtime.stopping.throwIfAborted()},ask=async(pattern,...args)=>pattern.exec(await git(args,{timeoutMs:REMOTE_TIMEOUT_MS}).catch(orNothing)??"")?.[1],named=await ask(
/^ref: refs\/heads\/(.+)\tHEAD$/m,"ls-remote","--symref","origin","HEAD")??await ask(/^refs\/remotes\/origin\/(.+)/,"symbolic-ref","refs/remotes/origin/HEAD");if(named)return named;for(let prefix of["refs/remotes/origin/","refs/heads/"])for(let name of["main","master"])if(await findCommit(git,prefix+name).catch(orNothing))return name;return await ask(/^refs\/heads\/(.+)/,"symbolic-ref","HEAD")??"main"}function literal(value){let escaped=typeof value=="string"?value.replace(/\$\{\{/g,start=>`${start}\
 '${start}' }}`):value;return dump(escaped,{flowLevel:0,lineWidth:-1}).trimEnd()}function fillIn(branch,inputs){let lines=Object.entries(inputs).flatMap(([name,value])=>value?`${name}: ${literal(value)}`:[]);return plan_and_apply_default.replace("branches: [main]",()=>`branches: ${literal([branch.replace(/[+!]/g,"\\$&")])}`).replace("limit it to main",()=>`limit it to ${branch}`).replace(/^( +)kubeconfig: .*\n/gm,(line,indent)=>line+lines.map(input=>`${indent}${input}
`).join(""))}async function workflowFiles(runtime,folder,{namespace,owner,chartServer}){let root=findRoot(runtime,folder),file=sourcePath(runtime.cwd,join(root,WORKFLOW));if(pathExists(join(root,WORKFLOW)))return runtime.log.info(`${file} exists and is left as it is`),new Map;let text=fillIn(await findDefaultBranch(runtime,root),{path:folder!==root&&sourcePath(root,folder),namespace:namespace!==OPTIONS.namespace.default&&namespace,owner,"chart-server":chartServer});return new Map([[file,text]])}export{findRoot,workflowFiles};
