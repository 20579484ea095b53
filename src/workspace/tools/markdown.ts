import { runInNewContext } from 'node:vm'
import Turndown from 'turndown'

/** Conversion blocks every run on this host, and a page can be built to make it slow. */
const CONVERSION_MS = 5000
const UNREADABLE = /^(script|style|noscript|template|svg|iframe)$/i

export function htmlToMarkdown(html: string, url: string): string {
  const absolute = (href: string) => URL.parse(href, url)?.href ?? href
  const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' })
    .remove((node) => UNREADABLE.test(node.nodeName))
    .addRule('image', { filter: 'img', replacement: (_text, node) => node.getAttribute('alt') ?? '' })
    .addRule('link', {
      filter: (node) => node.nodeName === 'A' && node.hasAttribute('href'),
      replacement: (text, node) => text.trim() && `[${text.trim()}](${absolute(node.getAttribute('href'))})`,
    })
    .addRule('cell', { filter: ['td', 'th'], replacement: (text) => ` ${text.trim()} |` })
    .addRule('row', { filter: 'tr', replacement: (text) => `\n|${text}\n` })
  // A model should see `snake_case`, not `snake\_case`.
  turndown.escape = (text) => text
  return runInNewContext('convert()', { convert: () => turndown.turndown(html) }, { timeout: CONVERSION_MS })
}
