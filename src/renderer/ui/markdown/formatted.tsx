import { ImageOff } from 'lucide-react'
import { Children, createElement, memo, type ReactNode } from 'react'
import {
  type Components,
  defaultComponents,
  defaultRemarkPlugins,
  Streamdown,
  type StreamdownProps,
} from 'streamdown/core'
import { desktopApi } from '../../../protocol/desktop'
import { desktop } from '../../client/engine'
import { showFailure } from '../toast'
import { CodeBlock } from './code-block'
import { FileLink, FolderContext, linkCode, linkPlaces, placeOfLink } from './places'

function ExternalLink({ url, children }: { url: string | undefined; children: ReactNode }) {
  if (!url || !desktopApi.openExternal.input.safeParse({ url }).success) return <span>{children}</span>
  return (
    <a
      href={url}
      title={url}
      className="text-accent underline decoration-accent/40 underline-offset-2 hover:decoration-accent"
      onClick={(event) => {
        event.preventDefault()
        desktop.openExternal(url).catch(showFailure)
      }}
    >
      {children}
    </a>
  )
}

const linkText = (children: ReactNode, link = linkPlaces) =>
  Children.map(children, (child) => (typeof child === 'string' ? link(child) : child))

const withPlaces =
  (tag: string) =>
  ({ node: _, children, ...props }: { node?: unknown; children?: ReactNode }) =>
    createElement(tag, props, linkText(children))

const components: Components = {
  // Bare elements, which markdown.css styles.
  ...Object.fromEntries(Object.keys(defaultComponents).map((tag) => [tag, tag])),
  ...Object.fromEntries(['p', 'li', 'td', 'strong', 'em'].map((tag) => [tag, withPlaces(tag)])),
  code: ({ children }) => <code>{linkText(children, linkCode)}</code>,
  a({ href, children }) {
    const place = href && placeOfLink(href)
    // With no folder, a place in the link's own text is not made a second link.
    const text = <FolderContext value={null}>{children}</FolderContext>
    return place ? <FileLink {...place}>{text}</FileLink> : <ExternalLink url={href}>{text}</ExternalLink>
  },
  // Fetching an image would hand whatever its address holds to a stranger.
  img: ({ src, alt }) => (
    <ExternalLink url={src}>
      <ImageOff size={13} aria-hidden className="mr-1 inline align-[-2px]" />
      {alt || 'Image'} (not loaded)
    </ExternalLink>
  ),
  table: ({ children }) => (
    <div className="card w-fit max-w-full overflow-x-auto text-[13px]">
      <table>{children}</table>
    </div>
  ),
  pre({ node }) {
    const code = node?.children[0]
    if (code?.type !== 'element') return null
    const text = code.children.map((child) => (child.type === 'text' ? child.value : '')).join('')
    const language = /language-([^\s,]+)/.exec(String(code.properties.className))?.[1]
    return <CodeBlock code={text.replace(/\n$/, '')} language={language} />
  },
}

const NO_PLUGINS: never[] = []

/** Only `~~` strikes out: single tildes belong to names such as `HEAD~1`. */
const REMARK_PLUGINS = Object.entries(defaultRemarkPlugins).map(([name, plugin]) =>
  name === 'gfm' && Array.isArray(plugin) ? [plugin[0], { singleTilde: false }] : plugin,
) as StreamdownProps['remarkPlugins']

export default memo(({ text, streaming }: { text: string; streaming: boolean }) => (
  <Streamdown
    mode={streaming ? 'streaming' : 'static'}
    parseIncompleteMarkdown={streaming}
    rehypePlugins={NO_PLUGINS}
    remarkPlugins={REMARK_PLUGINS}
    components={components}
    className="space-y-0"
  >
    {text}
  </Streamdown>
))
