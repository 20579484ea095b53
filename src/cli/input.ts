import { Refusal } from '../protocol/errors'

/** Reads `2.50`, `$2.50` or `1,000,000`. Undefined for anything else, such as a negative number or `2,50`. */
export function parseAmount(text: string): number | undefined {
  const digits = text
    .trim()
    .replace(/^\$/, '')
    .replace(/,(?=\d{3}\b)/g, '')
  return /^\d{0,15}\.?\d{1,15}$/.test(digits) ? Number(digits) : undefined
}

/** Stops an endless pipe. The engine has the exact limit, in characters. */
const MAX_BYTES = 8_000_000

/** From the arguments; or from stdin, if they are `-` or if there are none and stdin is no terminal. */
export async function readPrompt(words: string[]): Promise<string> {
  const fromStdin = words.length === 0 ? !process.stdin.isTTY : words.length === 1 && words[0] === '-'
  const prompt = fromStdin ? await readStdin() : words.join(' ')
  if (!prompt.trim()) throw new Refusal('The prompt is empty. Give one as in: offshoot run "Explain this project"')
  return prompt
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of process.stdin) {
    size += chunk.length
    if (size > MAX_BYTES) throw new Refusal('The prompt is too long. Put the text in a file and name that.')
    chunks.push(chunk)
  }
  const bytes = Buffer.concat(chunks)
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes)
  if (text.includes('\0')) throw new Refusal('The prompt on stdin is not text. Name the file in a prompt instead.')
  return text.trimEnd()
}
