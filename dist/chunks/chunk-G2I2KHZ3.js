import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function unicodeEscape(text){return text.replace(/./gs,unit=>`\\u${unit.charCodeAt(0).toString(16).padStart(4,"0")}`)}function escapeRegExp(text){return text.replace(/[\\^$.*+?()[\]{}|]/g,"\\$&")}export{unicodeEscape,escapeRegExp};
