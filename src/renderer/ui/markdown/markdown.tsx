import { Component, lazy, memo, type ReactNode, Suspense } from 'react'
import { Clipped } from './clipped'
import './markdown.css'

const Formatted = lazy(() => import('./formatted'))

/** Text that defeats the parser, such as thousands of nested quotes, is still shown. */
class OrPlain extends Component<{ plain: ReactNode; children: ReactNode }, { failed: boolean }> {
  override state = { failed: false }
  static getDerivedStateFromError = () => ({ failed: true })

  override render() {
    const { plain, children } = this.props
    return this.state.failed ? plain : <Suspense fallback={plain}>{children}</Suspense>
  }
}

/** Shows a model's text. It never loads anything, and HTML in it stays text. */
export const Markdown = memo(({ text, streaming = false }: { text: string; streaming?: boolean }) => (
  <Clipped text={text}>
    {(shown) => (
      <div className="markdown">
        <OrPlain plain={<p className="whitespace-pre-wrap">{shown}</p>}>
          <Formatted text={shown} streaming={streaming} />
        </OrPlain>
      </div>
    )}
  </Clipped>
))
