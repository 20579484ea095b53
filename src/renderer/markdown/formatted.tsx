import { ImageOff } from 'lucide-react'
import { memo, type ReactNode } from 'react'
import { type Components, defaultComponents, Streamdown } from 'streamdown/core'
import { desktopApi } from '../../protocol/desktop'
import { desktop } from '../engine/client'
import { showFailure } from '../ui/toast'
import { CodeBlock } from './code-block'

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

const components: Components = {
  // Bare elements, which markdown.css styles.
  ...Object.fromEntries(Object.keys(defaultComponents).map((tag) => [tag, tag])),
  a: ({ href, children }) => <ExternalLink url={href}>{children}</ExternalLink>,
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

export default memo(({ text, streaming }: { text: string; streaming: boolean }) => (
  <Streamdown
    mode={streaming ? 'streaming' : 'static'}
    parseIncompleteMarkdown={streaming}
    rehypePlugins={NO_PLUGINS}
    components={components}
    className="space-y-0"
  >
    {text}
  </Streamdown>
))
