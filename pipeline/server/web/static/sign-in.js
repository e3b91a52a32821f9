// A browser sends no #section to the server, but keeps that of the form's address when redirected.

document.querySelector("form").action += location.hash;
