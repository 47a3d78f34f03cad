import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function isCommitId(text){return/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text)}async function readCommit(git,ref){let[header=""]=(await git(["cat-file","--batch"],{input:`${ref}^{commit}
`})).split(`

`),id=/^([0-9a-f]+) commit \d+\n/.exec(header)?.[1];if(id)return{id,time:Number(/^committer .* (\d+) \S+$/m.exec(header)?.[1]??0),parents:[...header.matchAll(/^parent (\w+)$/gm)].map(([,parent=""])=>parent)}}async function ancestryOf(git,head,other){let counts=await git(["rev-list","--count","--left-right",`${head}...${other}`]),[ahead,behind]=counts.trim().split(/\s+/).map(Number);return behind===0?"includes":ahead===0?"precedes":"diverged"}async function isShallow(git){return(await git(["rev-p\
arse","--is-shallow-repository"])).trim()==="true"}async function fetchCommit(git,commit,call){await git(["fetch",...["--no-filter","--progress","--no-tags","--no-auto-gc","--no-recurse-submodules"],...await isShallow(git)?["--depth=1"]:[],"origin",commit],call)}export{isCommitId,readCommit,ancestryOf,isShallow,fetchCommit};
