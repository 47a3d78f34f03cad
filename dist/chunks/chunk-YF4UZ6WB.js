import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function renderJson(value,indent=2){let escaped=character=>`\\u${character.charCodeAt(0).toString(16).padStart(4,"0")}`;return`${JSON.stringify(value,void 0,indent).replace(/#(?=#\[)|[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,escaped)}
`}export{renderJson};
