"""A Tk program, which offers no accessibility tree. It prints where its lamp is, and then what is done to it."""

import sys
import tkinter as tk


def say(*words):
    print(*words, flush=True)


def book():
    say("booked", customer.get(), "express" if express.get() else "standard")
    status["text"] = f"Booked for {customer.get()}"


root = tk.Tk(className="kiosk")
root.title("Parcel desk")
root.option_add("*Font", "{DejaVu Sans} 11")
root.geometry("640x330")
customer, express = tk.StringVar(), tk.BooleanVar()
tk.Label(root, text="Customer:").place(x=20, y=24)
tk.Entry(root, textvariable=customer, width=28, background="white").place(x=130, y=22)
tk.Checkbutton(root, text="Express", variable=express).place(x=124, y=70)
tk.Button(root, text="Book parcel", command=book).place(x=130, y=116)
tk.Button(root, text="Delete all", command=lambda: say("deleted")).place(x=290, y=116)
(status := tk.Label(root, text="Waiting")).place(x=20, y=180)
tk.Label(root, text=sys.argv[1]).place(x=20, y=280)
(lamp := tk.Canvas(root, width=36, height=36, highlightthickness=0)).place(x=560, y=170)
lamp.create_oval(2, 2, 34, 34, fill="green")
lamp.bind("<Button-1>", lambda _: say("lamp"))
root.wait_visibility()
root.update()
say([lamp.winfo_rootx() + 18, lamp.winfo_rooty() + 18])
root.mainloop()
