import MarkdownIt from 'markdown-it'
import style from './export.css?raw'
import type { Chapter, Passage } from './outline'

/** Raw HTML stays text, and an image is a link, so that opening an export fetches and runs nothing. */
const markdown = new MarkdownIt().disable('image')
markdown.validateLink = (url) => /^(https?|mailto):/i.test(url)
const { escapeHtml } = markdown.utils

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

function renderPassage(passage: Passage): string {
  const images = (passage.images ?? [])
    .map(({ mediaType, data }) => `<img alt="Attached image" src="${escapeHtml(`data:${mediaType};base64,${data}`)}">`)
    .join('')
  if (passage.kind === 'folded') {
    return `<details><summary>${escapeHtml(passage.title)}</summary><pre>${escapeHtml(passage.text)}</pre>${images}</details>`
  }
  if (passage.kind === 'prose') return `<div class="agent">${markdown.render(passage.text)}</div>`
  return `<div class="written"><b>${passage.speaker}</b>${escapeHtml(passage.text)}${images}</div>`
}

function renderChapter({ id, title, facts, passages }: Chapter, index: number): string {
  const heading = index ? `<h2>${escapeHtml(title)} <small>${id}</small></h2>` : ''
  return `<section id="${id}">${heading}<p class="facts">${escapeHtml(facts)}</p>\n${passages.map(renderPassage).join('\n')}</section>`
}

/** One file that needs nothing else. */
export function renderHtml(chapters: Chapter[]): string {
  const title = escapeHtml(chapters[0]?.title ?? '')
  const links = chapters.map(
    ({ id, title, depth }) => `<a href="#${id}" style="margin-left:${depth}em">${escapeHtml(title)}</a>`,
  )
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width">
<title>${title}</title>
<style>${style}</style>
</head>
<body>
<nav aria-label="Runs">${links.join('\n')}</nav>
<main><h1>${title}</h1>
${chapters.map(renderChapter).join('\n')}
</main>
</body>
</html>
`
}
