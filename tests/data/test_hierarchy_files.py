import pytest

from graphhc.data import load_files, read_hierarchy
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy

EDGES = [("Pet", "Cat"), ("Pet", "Dog"), ("Cat", "Manx")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.taxonomy", "Root\tPet\nPet\tCat\tDog\nCat\tManx\n"),
        ("a.txt", "\ufeffPet\tCat \r\n\r\nPet\tDog\t\r\nCat\tManx"),
        ("a.txt", "# made by hand\nPet Cat\nPet Dog\nCat Manx\n"),
        ("a.txt", "Pet;Cat\nPet;Dog\nCat;Manx\n"),
        ("a.tsv", '"Pet"\t"Cat"\n"Pet"\t"Dog"\n"Cat"\t"Manx"\n'),
        ("a.csv", "Pet,Cat\nPet,Dog\nCat,Manx\n"),
        ("a.csv", "Animals;;\nName;Note;Parent\nPet;;\nCat;x;Pet\nDog;;Pet\nManx;;Cat\n"),
    ],
)
def test_edges_however_they_are_written(write, name, content):
    assert read_hierarchy(write(name, content)) == Hierarchy.from_edges(EDGES)


@pytest.mark.parametrize(
    "content",
    ["\nPet\nPet<Pet@Dog\nPet<Pet@Cat<Pet@Cat@Manx\n", "Pet > Cat > Manx\nPet > Dog\n"],
)
def test_paths(write, content):
    expected = Hierarchy.from_paths([["Pet", "Cat", "Manx"], ["Pet", "Dog"]])
    assert read_hierarchy(write("a.txt", content)) == expected


def with_data(write, name, content, label="Cat"):
    data = write("data.csv", f"text,labels\npurr,{label}\n")
    return load_files(data, hierarchy=write(name, content)).hierarchy


@pytest.mark.parametrize(
    "title", ["Categories\n", "Product categories\n\n", "Animals\nFrom our shop\n"]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.txt", "".join(mark.join(edge) + "\n" for edge in EDGES)) for mark in "\t,; >"),
        ("a.csv", "Pet,Cat\nPet,Dog\nMisc,\n"),
        ("a.taxonomy", "Root\tPet\nPet\tCat\tDog\n"),
        ("a.tree", "Pet<Pet@Cat\n"),
    ],
)
def test_a_title_is_named_and_may_become_a_comment(write, title, name, content):
    with pytest.raises(InputError, match=rf"{name}, line 1: '{title.splitlines()[0]}' looks like"):
        with_data(write, name, title + content, "Pet")
    comment = "".join(f"# {line}\n" for line in title.splitlines())
    assert read_hierarchy(write(name, comment + content)) == read_hierarchy(write(name, content))


def test_with_no_data_to_go_by_a_first_name_is_a_label(write):
    assert "Misc" in read_hierarchy(write("a.txt", "Misc\nPet\tCat\n")).labels


@pytest.mark.parametrize(
    ("content", "label", "size"),
    [
        ("Misc\n\nPet\tCat\n", "Misc", 3),
        ("Pet\n\nPet\tCat\n", "Cat", 2),
        ("Fish\tCod\nPet\tCat\n", "Cat", 4),
        ("Fish\tCod\n\nPet\tCat\n\nToy\tBall\n", "Cat", 6),
        ("child\tparent\nMisc\t\nCat\tPet\n", "Cat", 3),
        ("Misc\nPet\nPet > Cat\n", "Cat", 3),
        ("Sport\nScience Fiction\nScience News\nScience Policy\n", "Sport", 4),
        ("Food,Fruit\nFood,Veg\nMisc\n", "Fruit", 4),
        ("# drinks\nDrinks\tTea\n# food\nFood\tFruit\nFood\tVeg\n", "Fruit", 5),
        ("Eel\nCat\nDog\n", "Cat", 3),
        ("Sport\nWorld news\nLocal news\n", "Local news", 3),
        ("World news\nLocal news\n", "Local news", 2),
    ],
)
def test_a_first_line_of_labels_is_no_title(write, content, label, size):
    assert len(with_data(write, "a.txt", content, label)) == size


def test_lone_names_several_parents_and_odd_names(write):
    hierarchy = read_hierarchy(write("a.txt", 'Fruit\tTomato\nCrop\tTomato\tRoot\n"New" > old\n'))
    edges = [("Fruit", "Tomato"), ("Crop", "Tomato"), ("Crop", "Root")]
    assert hierarchy == Hierarchy.from_edges(edges, ['"New" > old'])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "Cat\tsmall_hunter\nDog\tloyal, loud\nEel\twet\n"),
        ("names.txt", "\tCat: small hunter\n    Dog: loyal, loud\nEel: wet\n"),
        ("names.csv", 'Description,Label\nsmall hunter,Cat\n"loyal, loud",Pet > Dog\nwet,Eel\n'),
    ],
)
def test_descriptions(write, caplog, name, content):
    tree = "Pet > Cat\nPet > Dog\n"
    hierarchy = read_hierarchy(write("tree.txt", tree), write(name, content))
    assert hierarchy.texts == ["Pet", "small hunter", "loyal, loud"]
    assert "1 such line(s) ignored" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "A\tB\nB\tA\n", "cycle: [AB] > [AB] > [AB]"),
        ("a.txt", "\n", "no labels"),
        ("a.txt", "Pet\n  Cat\n", "line 2: indented"),
        ("a.txt", "Pet -> Cat\n", "line 1: write an edge"),
        ("a.txt", "Pet > Cat\n> Dog\n", "line 2: .*no name before"),
        ("a.csv", "l1,l2,l3\na,b,c\n", "line 1: 3 cells"),
        ("a.csv", 'a,b\n"c,d\n', "line 2: a double quote"),
        ("a.txt", "Cat\tPet\nDog\tPet\nEel\tPet\n", "may be swapped; add a header"),
        ("a.json", '{"Pet": ["Cat"]}', "this is JSON"),
    ],
)
def test_mistakes_name_file_and_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_hierarchy(write(name, content))


def test_descriptions_of_other_labels_are_refused(write):
    with pytest.raises(InputError, match=r"names\.txt: describes no label"):
        read_hierarchy(write("a.txt", "a\tb\n"), write("names.txt", "z\tzed\n"))


@pytest.mark.parametrize(
    ("name", "labels", "roots", "edges"),
    [
        ("taxonomies/rcv1.taxonomy", 103, 4, 99),
        ("taxonomies/nyt.taxonomy", 166, 4, 162),
        ("taxonomies/wos.taxonomy", 141, 7, 134),
        ("taxonomies/bgc_hierarchy.txt", 152, 7, 145),
        ("taxonomies/amazon531_edges.txt", 531, 6, 568),
        ("hft-cnn/Amazon_all.tree", 21_845, 62, 21_783),
    ],
)
def test_published_hierarchies(test_data, name, labels, roots, edges):
    hierarchy = read_hierarchy(test_data / "files" / name)
    assert (len(hierarchy), len(hierarchy.roots), hierarchy.edges.shape[1]) == (
        labels,
        roots,
        edges,
    )
