export interface AttachedFile {
  name: string
  text: string
}

const OPENING = '\n\n<attached-file name='
const CLOSING = '\n</attached-file>'

/** The message that carries these files after the person's words. */
export function withFiles(words: string, files: AttachedFile[]): string {
  return words + files.map(({ name, text }) => `${OPENING}${JSON.stringify(name)}>\n${text}${CLOSING}`).join('')
}

/** Takes such a message apart for display. One that does not fit the form is all words. */
export function splitFiles(message: string): { words: string; files: AttachedFile[] } {
  const [words = '', ...parts] = message.split(OPENING)
  const files = parts.flatMap((part) => {
    const [head, name] = /^"(.*)">\n/.exec(part) ?? []
    return head && name && part.endsWith(CLOSING) ? { name, text: part.slice(head.length, -CLOSING.length) } : []
  })
  return files.length === parts.length ? { words, files } : { words: message, files: [] }
}
