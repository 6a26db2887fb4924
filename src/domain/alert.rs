//! Who is told what: routes, ignore rules and the decision to send.
