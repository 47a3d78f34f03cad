import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function reason(code,fact,wayOut){return wayOut?{code,fact,wayOut}:{code,fact}}function sentenceOf({fact,wayOut}){return wayOut?`${fact}; ${wayOut}`:fact}function failed(code,fact,wayOut){return{failure:reason(code,fact,wayOut)}}export{reason,sentenceOf,failed};
