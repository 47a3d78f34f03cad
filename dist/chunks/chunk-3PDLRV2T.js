import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function closing(resource){return Object.assign(resource,{[Symbol.asyncDispose]:()=>resource.close()})}export{closing};
