import { useState } from 'react'
import type { Account } from '../../../protocol/api/sign-ins'
import { desktop, engine } from '../../client/engine'
import { Button } from '../../ui/button'
import { Dialog, DialogActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'

interface Props {
  account: Account
  /** Of what is signed in to. */
  title: string
  children: string
}

/** Opens the browser, and waits in a dialog until the person is back. */
export function SignInButton({ account, title, children }: Props) {
  const [open, setOpen] = useState(false)
  const [url, setUrl] = useState<string>()
  const signIn = useAction(async () => {
    const attempt = await engine.call('beginSignIn', account).finally(() => setOpen(true))
    setUrl(attempt.url)
    // Where no browser opens, the dialog still offers the address.
    desktop.openExternal(attempt.url).catch(() => {})
    await engine.call('awaitSignIn', attempt).finally(() => setUrl(undefined))
    setOpen(false)
  })
  function close() {
    setOpen(false)
    if (url) void engine.call('cancelSignIn', { url })
  }

  return (
    <>
      <Button aria-busy={signIn.pending} onClick={signIn.run}>
        {children}
      </Button>
      {open && (
        <Dialog
          title={`Sign in to ${title}`}
          description={url && 'Go on in your browser. This closes when you are done.'}
          onClose={close}
        >
          <ErrorText>{signIn.error}</ErrorText>
          <DialogActions>
            <Button onClick={close}>Cancel</Button>
            {url ? (
              <Button onClick={() => desktop.copyText(url)}>Copy the address</Button>
            ) : (
              <Button variant="primary" aria-busy={signIn.pending} onClick={signIn.run}>
                Try again
              </Button>
            )}
          </DialogActions>
        </Dialog>
      )}
    </>
  )
}
