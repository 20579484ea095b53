import MarkdownIt from 'markdown-it'
import type { Chapter, Passage } from './outline'

const parser = new MarkdownIt({ html: true })

const escaped = (text: string) => text.replace(/[\\`*_[\]<>!&#]/g, '\\$&').replaceAll('\n', ' ')

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}\n${text}\n${fence}`
}

/** False if a viewer could fetch or run something in it, or if it leaves a block open that would swallow what follows. */
function isInert(text: string): boolean {
  const blocks = parser.parse(`${text}\n\n---`, {})
  const isActive = ({ type, content }: { type: string; content: string }) =>
    type === 'image' || type.startsWith('html') || (type === 'text' && content.includes('!['))
  return blocks.at(-1)?.type === 'hr' && !blocks.flatMap((block) => [block, ...(block.children ?? [])]).some(isActive)
}

function renderPassage(passage: Passage): string {
  const note = passage.images?.length ? '\n\n*Images are in the HTML and JSON exports.*' : ''
  if (passage.kind === 'folded') return `*${escaped(passage.title.trim())}*\n\n${fenced(passage.text)}${note}`
  return `**${passage.speaker}**\n\n${isInert(passage.text) ? passage.text : fenced(passage.text)}${note}`
}

export function renderMarkdown(chapters: Chapter[]): string {
  const parts = chapters.flatMap(({ id, title, facts, passages }, index) => [
    index ? `## ${escaped(title)} (${id})` : `# ${escaped(title)}`,
    escaped(facts),
    ...passages.map(renderPassage),
  ])
  return `${parts.join('\n\n')}\n`
}
