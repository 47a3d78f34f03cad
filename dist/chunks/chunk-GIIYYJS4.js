import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var UNPRINTABLE=/[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;function escaped(character){if(character==="\r")return"\\r";let code=character.charCodeAt(0);return code<256?`\\x${code.toString(16).padStart(2,"0")}`:`\\u${code.toString(16)}`}function plain(text){return text.replace(UNPRINTABLE,escaped).replace(/^([^\S\n]*):(?=:)/gm,"$1:\\").replaceAll("##[","##\\[")}function plainLine(text){return plain(text.replaceAll(`
`,"\\n"))}export{plain,plainLine};
