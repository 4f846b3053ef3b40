from autograder.config import configure

c = get_config()
c.CourseDirectory.course_id = "set16"
configure(c, __file__)
