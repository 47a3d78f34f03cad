import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var needsRender=({checkContract,apps})=>checkContract||apps.length>0;export{needsRender};
